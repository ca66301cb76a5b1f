"""Spanish to English with a Transformer: attention, the model, data, decoding and BLEU."""
