"""Tables, aggregate scores and learning curves from the results of training runs."""
