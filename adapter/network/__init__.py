"""The knowledge network of Chinese reports: what they say of each structure, and how often."""
