# %% markdown
## Look at the tensors
# %%
import matplotlib.pyplot as plt

from homework.names import NameClassifier, str_to_tensor, unicode_to_ascii, vocabulary

names = [unicode_to_ascii(name) for name in ("Dvořák", "Li")]
x = str_to_tensor(names)
print(names, "as", tuple(x.shape))
for kind in ("rnn", "gru", "lstm", "cnn"):
    model = NameClassifier(["Czech", "Chinese", "Irish"], kind)
    print(f"{kind:5}{sum(p.numel() for p in model.parameters()):8,} parameters", model.predict(names).exp().tolist())

figure, rows = plt.subplots(len(names), figsize=(10, 4), layout="constrained")
for number, axes in enumerate(rows):
    axes.imshow(x[:, number], cmap="Blues")
    axes.set(title=names[number], ylabel="position", xticks=range(len(vocabulary)))
    axes.set_xticklabels(list(vocabulary), parse_math=False)
plt.show()
# %% trained
# %% markdown
## Ask your trained model
# %%
from homework.names import load_model, top_predictions

names = ["Nakamura", "O'Brien", "Kowalski", "Rossi"]
for name, guesses in zip(names, top_predictions(load_model(), names), strict=True):
    print(f"{name:10}", ", ".join(f"{label} {probability:.2f}" for label, probability in guesses))
