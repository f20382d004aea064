# A worker is handed the activities that it has just scheduled, with no trip through the queue.
system.enableActivityEagerExecution:
  - value: true
# Tasks are otherwise picked up only 20 times a second.
history.transferProcessorMaxPollRPS:
  - value: 50
