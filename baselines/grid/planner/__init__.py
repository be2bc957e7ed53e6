"""A centralized controller that books each product's whole way through the cell.

Products are planned one after another, and a job is booked after all that its robots have already.
The jobs could thus be done one at a time in the order of booking, so a plan cannot deadlock.
"""
