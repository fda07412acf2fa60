"""From the video of a fixed camera to tracks, without a trained model.

frames -> steadying -> background -> blobs -> shapes -> detection -> tracklets -> linking -> smoothing
"""
