# %% markdown
## Look at the tensors
# %%
import matplotlib.pyplot as plt

from homework.models import TCN
from homework.utils import one_hot, vocab

text = "we the people."
x = one_hot(text)[None].requires_grad_()
scores = TCN().eval()(x)
print("input", tuple(x.shape), "output", tuple(scores.shape))

scores[0, 0, 10].backward()
plt.bar(range(len(text)), x.grad[0].abs().sum(0), tick_label=list(text))
plt.title("What column 10 depends on: it must be only the first 10 characters")
plt.show()
# %% trained
# %% markdown
## Ask your trained model
# %%
from homework.language import beam_search, log_likelihood, sample_random
from homework.models import load_model

model = load_model()
for text in [sample_random(model) for _ in range(5)] + beam_search(model, 10, 3, 40, average_log_likelihood=True):
    print(f"{float(log_likelihood(model, text)):8.1f}  {text}")

text = "the united states of america."
plt.matshow(model.predict_all(text)[:, :-1].detach().exp(), cmap="Blues")
plt.xticks(range(len(text)), list(text))
plt.yticks(range(len(vocab)), list(vocab))
plt.xlabel("Each column: what the model expected where this character came")
plt.show()
