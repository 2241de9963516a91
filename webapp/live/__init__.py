"""The live page: a websocket from the microphone, and the face."""
