# A worker is handed the activities that it has just scheduled, with no trip through the queue.
system.enableActivityEagerExecution:
  - value: true
