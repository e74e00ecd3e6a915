"""Work with a language model: we bring the evidence, it brings an edit, and the judge decides."""
