"""The torch building blocks that methods share."""
