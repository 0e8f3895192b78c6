"""Methods that sum statistics over the rows and update a few prototypes."""
