"""The science of Undertone. Nothing here imports Django."""
