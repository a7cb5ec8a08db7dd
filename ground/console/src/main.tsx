import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { AccountsPage } from "./accounts/AccountsPage";
import { SignIn } from "./accounts/SignIn";
import { ConnectionBanner } from "./parts/ConnectionBanner";
import { Notices } from "./parts/notices";
import { route } from "./parts/route";
import { TopBar } from "./parts/TopBar";
import { ProgrammePage } from "./programme/ProgrammePage";
import { RefusedDialog, RefusedNotice } from "./review/RefusedVerdicts";
import { get } from "./station/api";
import { followChanges } from "./station/changes";
import { openOutbox } from "./station/outbox";
import { account, loadAccount, signIn } from "./station/session";
import type { Page, Survey } from "./station/types";
import { SurveyList } from "./surveys/SurveyList";
import { SurveyPages } from "./surveys/SurveyPages";

/** Sign in, take the link out of the history, and open the survey if there is just one. */
async function followLink(secret: string) {
  history.replaceState(null, "", "#/");
  try {
    await signIn("/session/link", { secret });
    const { items } = await get<Page<Survey>>("/surveys?limit=2");
    if (items.length === 1) history.replaceState(null, "", `#/surveys/${items[0].id}`);
  } finally {
    dispatchEvent(new Event("hashchange"));
  }
}

function Console() {
  const me = account.use();
  const [section, id, ...parts] = route.use();
  const [fault, setFault] = useState<string>();
  const secret = section === "welcome" && id;

  useEffect(() => {
    const entering = secret ? followLink(secret) : loadAccount();
    entering.catch((error) => {
      setFault(error.message);
      account.set(account.value ?? null);
    });
  }, [secret]);

  useEffect(() => {
    if (!me) return;
    setFault(undefined);
    openOutbox(me.id);
    // A stream that ends may mean that the sign-in was revoked.
    return followChanges(() => loadAccount().catch(() => {}));
  }, [me?.id]);

  if (me === undefined || secret) return null;
  if (me === null) return <SignIn fault={fault} />;
  return (
    <>
      <ConnectionBanner />
      {section === "surveys" && /^[0-9a-f]+$/.test(id) ? (
        <SurveyPages key={id} id={id} parts={parts} />
      ) : (
        <>
          <TopBar>
            <nav aria-label="Station">
              <a href="#/" aria-current={section ? undefined : "page"}>
                Surveys
              </a>
              <a href="#/programme" aria-current={section === "programme" ? "page" : undefined}>
                Programme
              </a>
            </nav>
          </TopBar>
          {section === "accounts" ? <AccountsPage /> : section === "programme" ? <ProgrammePage /> : <SurveyList />}
        </>
      )}
      <Notices>
        <RefusedNotice />
      </Notices>
      <RefusedDialog />
    </>
  );
}

render(<Console />, document.body);
