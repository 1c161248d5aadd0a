"""A person's word on a finding: what it is tied to, how it overrides the model, and the views that it is given on."""
