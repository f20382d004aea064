import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { Button } from "./Button";
import { Dialog } from "./Dialog";

type Question = {
  title: string;
  description?: string;
  /** The label of the button that says yes, such as "Delete". */
  action: string;
  variant?: "destructive" | "primary";
};

/** Asks in a dialog, and resolves to whether the answer was yes. It needs nothing to be mounted. */
export function confirm(question: Question): Promise<boolean> {
  const container = document.body.appendChild(document.createElement("div"));
  const root = createRoot(container);

  return new Promise<boolean>((resolve) => {
    root.render(<ConfirmDialog {...question} onAnswer={resolve} />);
  }).finally(() => {
    root.unmount();
    container.remove();
  });
}

function ConfirmDialog({
  title,
  description,
  action,
  variant = "destructive",
  onAnswer,
}: Question & { onAnswer: (isYes: boolean) => void }) {
  const [answer, setAnswer] = useState<boolean>();

  // The dialog closes before it is removed, which gives the focus back to where it was.
  useEffect(() => {
    if (answer !== undefined) onAnswer(answer);
  }, [answer, onAnswer]);

  return (
    <Dialog
      open={answer === undefined}
      onClose={() => setAnswer(false)}
      title={title}
      description={description}
      footer={
        <>
          <Button variant="outline" onClick={() => setAnswer(false)}>
            Cancel
          </Button>
          <Button variant={variant} onClick={() => setAnswer(true)}>
            {action}
          </Button>
        </>
      }
    />
  );
}
