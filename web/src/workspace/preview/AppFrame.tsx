import { clsx } from "clsx";
import { useState, type ComponentProps, type Ref } from "react";
import { Loading } from "@/ui/Placeholder";
import { useFrameLoad } from "./useFrameLoad";

// The app is on another origin, so allow-same-origin gives it its own storage and nothing of Siesta's.
const APP_MAY = "allow-scripts allow-same-origin allow-forms allow-modals allow-popups allow-downloads";

interface Props {
  url: string;
  phoneWidth: boolean;
  ref: Ref<HTMLIFrameElement>;
}

/** Give it a new key to load the app again. */
export function AppFrame({ url, phoneWidth, ref }: Props) {
  const { key, loaded, onLoad } = useFrameLoad();
  return (
    <div className={clsx("relative flex min-h-0 flex-1 items-center justify-center bg-well", phoneWidth && "p-4")}>
      {/* Behind the frame, so that an app with one request that never ends is still seen. */}
      {!loaded && (
        <div className="absolute inset-0">
          <Loading />
        </div>
      )}
      <Frame
        key={key}
        ref={ref}
        src={url}
        onLoad={onLoad}
        className={clsx(
          "relative h-full",
          loaded && "bg-page",
          phoneWidth ? "max-h-211 w-97.5 rounded-3xl shadow-lift ring-1 ring-edge" : "w-full",
        )}
      />
    </div>
  );
}

/** Keeps its first address. Later ones only follow the app's own navigation, and passing them on would reload it. */
function Frame({ src, ...rest }: ComponentProps<"iframe">) {
  const [first] = useState(src);
  return <iframe title="The app" src={first} sandbox={APP_MAY} allow="clipboard-write; fullscreen" {...rest} />;
}
