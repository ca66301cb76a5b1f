# %% markdown
## Look at the tensors
# %%
from homework.dictionary import DefinitionModel
from homework.dictionary.vectors import load_vectors

table = load_vectors()
model = DefinitionModel(table)
descriptions = ["a young deer", "a place where you can borrow books"]
tokens, lengths = model.pad([model.tokenize(description) for description in descriptions])
print("tokens", tokens, "lengths", lengths, sep="\n")
print("vectors", tuple(model(tokens, lengths).shape), "head words", tuple(model.head_vectors.shape))
# %% trained
# %% markdown
## Ask your trained model
# %%
work.run("python -m homework.dictionary --infer --top 5", typed="\n".join(descriptions))
