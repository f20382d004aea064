import { usePrefetchQuery, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { Route, Switch } from "wouter";
import { AccountPage } from "./account/AccountPage";
import { meQuery, modelsQuery } from "./api/queries";
import { ResetPassword } from "./entry/ResetPassword";
import { SignIn } from "./entry/SignIn";
import { SignUp } from "./entry/SignUp";
import { Home } from "./home/Home";
import { ModelsDialog } from "./models/ModelsDialog";
import { NotificationsDialog } from "./notifications/NotificationsDialog";
import { reconcilePush } from "./notifications/push";
import { PeoplePage } from "./people/PeoplePage";
import { Crashed, NotFound } from "./ui/DeadEnds";
import { WorkspacePage } from "./workspace/WorkspacePage";

export function App() {
  const me = useQuery(meQuery);
  return (
    <div className="h-dvh">
      <ErrorBoundary FallbackComponent={Crashed}>
        <Switch>
          <Route path="/signup" component={SignUp} />
          <Route path="/join" component={SignUp} />
          <Route path="/reset" component={ResetPassword} />
          <Route>
            {/* Signed in until the server says otherwise, so that a page's requests needn't wait for this one. */}
            {me.data === null ? <SignIn /> : <SignedIn />}
          </Route>
        </Switch>
      </ErrorBoundary>
    </div>
  );
}

function SignedIn() {
  usePrefetchQuery(modelsQuery);
  // If it fails, the next load tries again.
  useEffect(() => void reconcilePush().catch(() => {}), []);
  return (
    <>
      <Switch>
        <Route path="/" component={Home} />
        <Route path="/account" component={AccountPage} />
        <Route path="/people" component={PeoplePage} />
        <Route path="/projects/:id/:branch?">
          {({ id, branch }) => <WorkspacePage key={`${id}/${branch}`} projectId={id} branchId={branch} />}
        </Route>
        <Route>
          <NotFound what="page" />
        </Route>
      </Switch>
      <ModelsDialog />
      <NotificationsDialog />
    </>
  );
}
