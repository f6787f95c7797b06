"""The use cases. Each folder imports only earlier ones: state, results, alerts, labels, draw."""
