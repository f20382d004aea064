import { QueryClientProvider } from "@tanstack/react-query";
import { Tooltip } from "radix-ui";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Toaster } from "sonner";
import { queryClient } from "./api/queries";
import { App } from "./App";
import { followOwner } from "./lib/owner";
import { followTheme } from "./lib/theme";
import { guardSecondClicks } from "./ui/secondClick";
import "./styles/index.css";

const root = document.getElementById("root");
if (!root) throw new Error("index.html has no #root");

const toastStyle = {
  background: "var(--color-ink)",
  color: "var(--color-wall)",
  border: 0,
  fontFamily: "var(--font-sans)",
};

followTheme();
followOwner();
guardSecondClicks();
createRoot(root).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <Tooltip.Provider delayDuration={400} disableHoverableContent>
        <App />
        <Toaster position="top-center" toastOptions={{ style: toastStyle }} />
      </Tooltip.Provider>
    </QueryClientProvider>
  </StrictMode>,
);
