"""What is shown, in what order and how surely: the ranking of causes, and the verdict on an edit."""
