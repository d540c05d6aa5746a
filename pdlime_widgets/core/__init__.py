"""Tables, the model's response, batching, errors and notices."""
