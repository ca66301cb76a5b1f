# %% markdown
## Look at the tensors
# %%
from homework.acceptability import RNNEncoder, build_vocabulary, make_loader
from homework.acceptability.corpus import read_split

examples = read_split("data/acceptability", "train")[:3]
vocabulary = build_vocabulary([sentence for sentence, _ in examples])
tokens, labels = next(iter(make_loader(examples, vocabulary, batch_size=3)))
print(*examples, tokens, labels, sep="\n")
print("An untrained model says", RNNEncoder(vocabulary).predict([sentence for sentence, _ in examples]))
# %% trained
# %% markdown
## Ask your trained model
# %%
import matplotlib.pyplot as plt

from homework.acceptability import load_model

model = load_model()
sentences = ["The dog is sleeping.", "Dog the sleeping is.", "The dogs is sleeping."]
for sentence, probability in zip(sentences, model.predict(sentences), strict=True):
    print(f"{probability:.2f}  {sentence}")

examples = read_split("data/acceptability", "dev")
for label, kind in enumerate(["not grammatical", "grammatical"]):
    probabilities = model.predict([sentence for sentence, own in examples if own == label])
    plt.hist(probabilities, bins=20, range=(0, 1), alpha=0.6, label=kind)
plt.xlabel("the model's probability that a validation sentence is grammatical")
plt.legend()
plt.show()
