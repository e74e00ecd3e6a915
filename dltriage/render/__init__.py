"""Reports as text, HTML and Markdown. All three word the card alike, through `card.py`."""
