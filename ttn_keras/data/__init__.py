"""Sources, records, and the stored inputs and labels that trainers read."""
