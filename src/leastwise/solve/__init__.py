"""Moments become coefficients: in closed form, by descent, or with a penalty."""
