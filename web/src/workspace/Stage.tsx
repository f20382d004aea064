import { lazy, Suspense } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { Crashed } from "@/ui/DeadEnds";
import { Loading } from "@/ui/Placeholder";
import type { View } from "./place";
import { PreviewView } from "./preview/PreviewView";

const DataView = lazy(() => import("./data/DataView"));
const CodeView = lazy(() => import("./code/CodeView"));
const DiffsView = lazy(() => import("./diffs/DiffsView"));
const InspectorView = lazy(() => import("./inspector/InspectorView"));

export function Stage({ view }: { view: View }) {
  return (
    <div
      hidden={view === "chat"}
      className="h-full overflow-hidden border-t bg-card md:rounded-2xl md:border md:shadow-rest"
    >
      {/* Hidden rather than unmounted, so that the app keeps its state. */}
      <div hidden={view !== "preview"} className="h-full">
        <PreviewView />
      </div>
      <ErrorBoundary key={view} FallbackComponent={Crashed}>
        <Suspense fallback={<Loading />}>
          {view === "data" && <DataView />}
          {view === "code" && <CodeView />}
          {view === "diffs" && <DiffsView />}
          {view === "inspector" && <InspectorView />}
        </Suspense>
      </ErrorBoundary>
    </div>
  );
}
