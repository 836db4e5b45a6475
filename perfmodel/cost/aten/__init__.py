"""The shapes and costs of PyTorch's operators."""
