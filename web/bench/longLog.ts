import { FAILED, LogWriter, PASSED } from "@/testing/LogWriter";

const PROSE = [
  "I’ll keep the **totals** in one place, ",
  "so that `Summary` and the list agree:\n\n",
  "- move the sum into a hook\n",
  "- round only when it is shown\n",
];

function step(writer: LogWriter) {
  writer
    .reply(...PROSE)
    .edit("src/App.tsx")
    .tool("run_command", { command: "npm test" });
  writer.output("RUN src/App.test.tsx\n").output("4 tests passed\n").toolResult("run_command", "Exit code 0");
}

/** Jobs with a repair each, and then an open one, to exactly `length` events. */
export function longLog(length: number): LogWriter {
  const writer = new LogWriter();
  const roomForAJob = 90;
  while (writer.head + roomForAJob < length) {
    writer.start(`Change number ${writer.head}: show the totals by month`);
    for (let i = 0; i < 4; i++) step(writer);
    step(writer.commit().verify(FAILED).turn("The typecheck check failed."));
    writer.commit().verify(PASSED).checkpoint().end("verified");
  }
  writer.start("The last job").call();
  while (writer.head < length) writer.stream("More. ");
  return writer;
}
