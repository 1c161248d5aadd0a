"""Chinese reports: a character tagger, triplets, and the findings that follow from them."""
