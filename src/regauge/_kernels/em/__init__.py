"""Online EM: eta, the E-step, the M-step and the policy."""
