"""Files as people save them. Each format gives a Layout and a Grid of text, and one set of Rules reads those."""
