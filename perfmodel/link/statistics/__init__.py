"""Whether efficiency goes with ownership."""
