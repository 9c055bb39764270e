"""Drawing. Each function draws on matplotlib axes, and gives a `Chart`: the axes, and the numbers shown."""
