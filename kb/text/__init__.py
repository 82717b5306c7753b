"""The bottom layer: cleaning, redacting, masking and splitting text. It imports only the exceptions."""
