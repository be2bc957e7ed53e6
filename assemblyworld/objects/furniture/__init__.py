"""Chairs, tables and storage, in centimetres. Their fronts face -Y."""
