# %% markdown
## Look at the tensors
# %%
import matplotlib.pyplot as plt
import torch

from homework.translation import attention, positional_encoding, subsequent_mask

positions = positional_encoding(20, 32)
# With the identity as its values, attention returns its weights.
weights = attention(positions, positions, torch.eye(20), subsequent_mask(20))
pictures = {"positional encoding": positions, "mask": subsequent_mask(20), "attention between positions": weights}
figure, columns = plt.subplots(1, 3, figsize=(12, 3.5), layout="constrained")
for axes, (title, tensor) in zip(columns, pictures.items(), strict=True):
    figure.colorbar(axes.imshow(tensor.squeeze().float()))
    axes.set(title=f"{title} {tuple(tensor.shape)}", yticks=range(0, 20, 5))
plt.show()
# %% trained
# %% markdown
## Ask your trained model
# %%
from homework.translation import load_model

sentences = ["Tengo un gato.", "¿Dónde está la biblioteca?", "Ella no come manzanas."]
for spanish, english in zip(sentences, load_model().translate(sentences), strict=True):
    print(f"{spanish:30}{english}")
