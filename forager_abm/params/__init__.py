"""Every parameter, declared once. Flags, sliders, sweeps and the reference page come from here."""
