"""The tracker's compiled building blocks, for use on their own."""

from edge_mot._core import iou_matrix, kalman_predict, kalman_update, lapjv, nms

__all__ = ["iou_matrix", "kalman_predict", "kalman_update", "lapjv", "nms"]
