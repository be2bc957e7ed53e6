"""Agreement with the papers' own software, checked from the digests in `data`."""
