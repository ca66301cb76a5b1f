# %% markdown
## Look at the tensors
# %%
import matplotlib.pyplot as plt
import torch

from homework.charrnn import GRU

x = torch.zeros(20, 1, 3)
x[5] = 3.0
states, last = GRU(3, 8, 2)(x, torch.zeros(2, 1, 8))
print("input", tuple(x.shape), "states", tuple(states.shape), "last state of each layer", tuple(last.shape))
plt.plot(states[:, 0].detach())
plt.title("Eight units of an untrained GRU forget an input at step 5")
plt.xticks(range(0, 20, 5))
plt.show()
# %% trained
# %% markdown
## Ask your trained model
# %%
from homework.charrnn import CharRNN, load_model

writer = CharRNN(load_model())
for temperature in (0.2, 0.8, 1.5):
    print(f"--- temperature {temperature}\n{writer.evaluate('The ', 200, temperature)}")
