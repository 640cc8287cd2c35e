"""Runs a tracker of the `trackers` package. This script runs in the baselines' own environment.

It reads pickles from standard input: the tracker's name and options, then for each frame its
boxes, scores and picture. At the end it writes the MOTChallenge rows and the CPU seconds spent.
"""

import pickle
import sys
import time


def main() -> None:
    import cv2
    import supervision
    import trackers

    cv2.setNumThreads(1)
    name, options = pickle.load(sys.stdin.buffer)
    tracker = getattr(trackers, name)(**options)
    rows, seconds = [], 0.0
    while message := pickle.load(sys.stdin.buffer):
        frame, boxes, scores, image = message
        began = time.process_time()
        found = tracker.update(supervision.Detections(boxes, confidence=scores), image)
        seconds += time.process_time() - began
        for identity, box in zip(found.tracker_id.tolist(), found.xyxy.tolist(), strict=True):
            if identity >= 0:
                rows.append([frame, identity, *box[:2], box[2] - box[0], box[3] - box[1]])
    with open(sys.argv[1], "wb") as file:
        pickle.dump((rows, seconds), file)


if __name__ == "__main__":
    main()
