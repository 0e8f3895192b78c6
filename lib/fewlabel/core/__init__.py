"""What every layer shares: errors, parameters, label coding and the Blocks protocol."""
