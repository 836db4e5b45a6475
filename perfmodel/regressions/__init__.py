"""Which commit made it slower: benchmark results, the steps in them, and the commits to suspect."""
