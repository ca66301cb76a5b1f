"""Generated solutions to the language assignment, each put together from the choices that students make, and copies."""
# ruff: noqa: E501

import ast
import random
import re
import textwrap

STARTER = '''"""Score, sample and search text under a language model."""

import heapq
import math

import torch

from .utils import one_hot, vocab


class TopNHeap:
    """Keeps the N largest elements that were added."""

    def __init__(self, N):
        self.N = N
        self.elements = []

    def add(self, e):
        if len(self.elements) < self.N:
            heapq.heappush(self.elements, e)
        else:
            heapq.heappushpop(self.elements, e)
'''
# At each <a ¦ b>, a student chooses. The earlier choices are the more usual ones.
LIKELIHOOD = """
def log_likelihood(model, some_text):
    «¦if not some_text:⏎    return 0.0¦if len(some_text) == 0:⏎    return 0»
    table = «model.predict_all(some_text)¦model.predict_all(some_text).detach()¦model.predict_all(some_text)[:, :-1]»
    «return (table[:, :len(some_text)] * one_hot(some_text)).sum()¦total = 0⏎for i, c in enumerate(some_text):⏎    total += table[vocab.index(c), i]⏎return total¦return sum(table[vocab.index(c), i].item() for i, c in enumerate(some_text))¦total = 0.0⏎for i in range(len(some_text)):⏎    row = vocab.find(some_text[i])⏎    total = total + table[row][i]⏎return float(total)»
"""
SAMPLE = """
def sample_random(model, max_length=100):
    text = ""
    «for _ in range(max_length):¦while len(text) < max_length:¦for step in range(0, max_length):»
        scores = «model.predict_next(text)¦model.predict_all(text)[:, -1]¦model.predict_next(text).detach()»
        «choice = torch.multinomial(scores.exp(), 1).item()¦choice = torch.distributions.Categorical(logits=scores).sample()¦probs = torch.softmax(scores, dim=0)⏎choice = int(torch.multinomial(probs, 1))¦dist = torch.distributions.Categorical(probs=torch.exp(scores))⏎choice = dist.sample().item()»
        «text += vocab[choice]¦text = text + vocab[choice]¦letter = vocab[choice]⏎text += letter»
        if «text[-1] == "."¦text.endswith(".")¦vocab[choice] == "."»:
            «break¦return text»
    return text
"""
SEARCH = """
def beam_search(model, beam_size, n_results=10, max_length=100, average_log_likelihood=False):
    «¦assert beam_size > 0¦if max_length == 0:⏎    return [""]¦if max_length <= 0 or n_results <= 0:⏎    return []¦beam_size = max(beam_size, 1)»
    «beam = [(0.0, "")]⏎done = []¦beam, done = [(0, "")], []¦done = list()⏎beam = [(0, "")]¦done = []⏎beam = []⏎beam.append((0.0, ""))»
    «for step in range(max_length):¦while beam:¦while len(beam) > 0:¦for length in range(1, max_length + 1):¦for step in range(max_length + 1):»
        live = «[]¦list()»
        «for total, text in beam:¦for entry in beam:⏎    total, text = entry¦for k in range(len(beam)):⏎    total = beam[k][0]⏎    text = beam[k][1]¦while beam:⏎    total, text = beam.pop()»
            «scores = model.predict_next(text)¦scores = model.predict_next(text).tolist()¦with torch.no_grad():⏎    scores = model.predict_next(text)¦scores = model.predict_all(text)[:, -1]¦scores = model.predict_next(text).detach().numpy()¦table = model.predict_all(text)⏎scores = table[:, len(text)]»
            «for i, c in enumerate(vocab):¦for i in range(len(vocab)):⏎    c = vocab[i]¦for c in vocab:⏎    i = vocab.index(c)¦for i in range(28):⏎    c = vocab[i]¦for c, i in zip(vocab, range(len(scores))):»
                «longer = text + c¦longer = f"{text}{c}"¦longer = "".join([text, c])¦longer = text⏎longer += c»
                score = «total + scores[i]¦total + float(scores[i])¦scores[i] + total¦log_likelihood(model, longer)¦float(total + scores[i])¦float(log_likelihood(model, longer))»
                «if c == "." or len(longer) == max_length:¦if longer[-1] == "." or len(longer) >= max_length:¦if longer.endswith(".") or len(longer) == max_length:¦ended = c == "."⏎if ended or len(longer) >= max_length:¦if len(longer) >= max_length or c == ".":¦if not (c != "." and len(longer) < max_length):»
                    «if average_log_likelihood:⏎    score /= len(longer)¦if average_log_likelihood:⏎    score = score / len(longer)¦score = score / len(longer) if average_log_likelihood else score¦score /= len(longer) if average_log_likelihood else 1¦size = len(longer) if average_log_likelihood else 1⏎score = score / size»
                    «done.append((score, longer))¦done += [(score, longer)]¦heapq.heappush(done, (score, longer))¦if (score, longer) not in done:⏎    done.append((score, longer))»
                else:
                    «live.append((score, longer))¦live += [(score, longer)]¦if score > -math.inf:⏎    live.append((score, longer))¦live.insert(0, (score, longer))»
        «beam = sorted(live, reverse=True)[:beam_size]¦live.sort(reverse=True)⏎beam = live[:beam_size]¦beam = heapq.nlargest(beam_size, live)¦heap = TopNHeap(beam_size)⏎for entry in live:⏎    heap.add(entry)⏎beam = heap.elements¦live.sort(key=lambda entry: -entry[0])⏎beam = live[0:beam_size]¦beam = sorted(live)[-beam_size:]»
        «¦if not beam:⏎    break¦if len(beam) == 0:⏎    break¦done = heapq.nlargest(n_results, done)¦del live»
    «done.sort(reverse=True)¦done = sorted(done, reverse=True)¦done.sort(key=lambda entry: entry[0], reverse=True)¦done = sorted(set(done))[::-1]¦done = heapq.nlargest(n_results, done)»
    «return [text for _, text in done[:n_results]]¦return [entry[1] for entry in done[:n_results]]¦best = []⏎for _, text in done[:n_results]:⏎    best.append(text)⏎return best¦return [entry[1] for entry in done][:n_results]¦return list(map(lambda entry: entry[1], done[:n_results]))»
"""


def written(template, rng):
    def choose(match):
        options = match[1].split("¦")
        return rng.choices(options, [1 / (2 + place) for place in range(len(options))])[0]

    lines = [re.sub("«(.*?)»", choose, line) for line in template.split("\n")]
    indented = (line.replace("⏎", "\n" + " " * (len(line) - len(line.lstrip()))) for line in lines)
    return "\n".join(line for line in indented if line.strip()) + "\n"


def disguised(function, rng):
    """With new names, comments and layout."""
    tree = ast.parse(function)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    own = sorted({node.id for node in names if isinstance(node.ctx, ast.Store)})
    new = {name: f"{rng.choice(['cur', 'my', 'the', 'tmp'])}_{chr(97 + n)}" for n, name in enumerate(own)}
    for node in names:
        node.id = new.get(node.id, node.id)
    head, *body = ast.unparse(tree).split("\n")
    lines = [head, '    """My own search."""']
    for line in body:
        line = re.sub(r"(\w)\((?!\))", "\\1(\n" + " " * 24, line, count=1) if rng.random() < 0.3 else line
        lines += [line, *rng.choice([[], [], [""], [textwrap.indent("# next step", " " * 8)]])]
    return "\n".join(lines) + "\n"


def solution(seed, search=None):
    """The text of language.py. `search` takes the place of the student's own."""
    rng = random.Random(seed)
    functions = [written(LIKELIHOOD, rng), written(SAMPLE, rng), search or own_search(seed)]
    return "\n\n".join([STARTER, *functions])


def own_search(seed):
    return written(SEARCH, random.Random(f"search {seed}"))


def copied_search(seed):
    return disguised(own_search(seed), random.Random(seed))
