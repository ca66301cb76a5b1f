"""The acceptability assignment: an RNN that judges whether a sentence is grammatical."""
