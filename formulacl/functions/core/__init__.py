"""What function declarations are made from: the decorator, the parameter types and Excel's value rules."""
