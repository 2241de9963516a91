"""Pretrained speech encoders: Whisper and the wav2vec2 family. Importing this loads no torch."""
