import { useState } from "preact/hooks";
import { capital, day } from "../parts/format";
import { Choice, Field, Form, Secret, Select } from "../parts/forms";
import { Badge, Card, Table } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import { useList } from "../station/resource";
import { loadAccount, signOut, useMe } from "../station/session";
import type { Account, Invited, Me, Role, TokenView as Token } from "../station/types";
import { WebhooksCard } from "./WebhooksCard";

const ROLES: Role[] = ["viewer", "operator", "admin"];

export function AccountsPage() {
  const me = useMe();
  const accounts = useList<Account>(me?.role === "admin" ? "/accounts" : null).data;
  if (!me) return null;
  return (
    <main class="sheet">
      <div class="row">
        <h1>{me.name}</h1>
        <Badge kind="confirmed">{capital(me.role)}</Badge>
        <span class="spacer" />
        <button onClick={() => attempt(signOut)}>Sign out</button>
      </div>
      <div class="columns">
        <PasswordCard me={me} />
        <TokensCard me={me} accounts={accounts} />
        {accounts && <PeopleCard me={me} accounts={accounts} />}
        {accounts && <WebhooksCard />}
      </div>
      <p class="note">
        <a href="/api/v1/docs">REST API</a> · <a href="static/licences.txt">Licences of the console's libraries</a>
      </p>
    </main>
  );
}

const RoleField = ({ roles, usual }: { roles: Role[]; usual: Role }) => (
  <Field label="Role">
    <Select name="role" usual={usual} options={roles.map((role) => [role, capital(role)])} />
  </Field>
);

function PasswordCard({ me }: { me: Me }) {
  const [isSaved, setSaved] = useState(false);
  async function save(values: Record<string, string>) {
    setSaved(false);
    await call("PUT", "/session/password", values);
    await loadAccount();
    setSaved(true);
  }
  return (
    <Card
      title="Password"
      beside={<span role="status">{isSaved && <Badge kind="confirmed">Saved</Badge>}</span>}
      note={
        me.has_password
          ? "Changing it signs you out everywhere else."
          : "Your link worked once. Choose a password to sign in again."
      }
    >
      <Form action="Set the password" clears stacked onSubmit={save}>
        <input hidden autocomplete="username" value={me.name} readOnly />
        {!me.may_reset_password && (
          <Field label="Present password">
            <input name="old" type="password" required autocomplete="current-password" />
          </Field>
        )}
        <Field label="New password, of 10 characters or more">
          <input name="new" type="password" required minLength={10} maxLength={200} autocomplete="new-password" />
        </Field>
      </Form>
    </Card>
  );
}

function TokensCard({ me, accounts }: { me: Me; accounts?: Account[] }) {
  const tokens = useList<Token>("/tokens").data ?? [];
  const [secret, setSecret] = useState<string>();
  const owner = (token: Token) =>
    token.account_id !== me.id && accounts?.find(({ id }) => id === token.account_id)?.name;
  return (
    <Card title="API tokens" note="For scripts. A token acts in your name until it is revoked.">
      <Form
        action="Create a token"
        clears
        onSubmit={async (values) => setSecret((await call<{ token: string }>("POST", "/tokens", values)).token)}
      >
        <Field label="What it is for">
          <input name="name" required maxLength={200} />
        </Field>
        <RoleField roles={ROLES.slice(0, ROLES.indexOf(me.role) + 1)} usual="viewer" />
      </Form>
      {secret && <Secret label="It is shown only once." text={secret} />}
      <Table
        columns={["Token", "Role", "Made", ""]}
        rows={tokens.map((token) => [
          [owner(token), token.name].filter(Boolean).join(": "),
          capital(token.role),
          day(token.created_at),
          <button
            class="danger"
            onClick={() => confirm(`Revoke ${token.name}?`) && attempt(() => call("DELETE", `/tokens/${token.id}`))}
          >
            Revoke
          </button>,
        ])}
      />
    </Card>
  );
}

function PeopleCard({ me, accounts }: { me: Me; accounts: Account[] }) {
  const [invited, setInvited] = useState<Invited>();
  const invite = async (path: string, body?: object) => setInvited(await call<Invited>("POST", path, body));
  const change = ({ id }: Account, body: object) =>
    attempt(() => call("PATCH", `/accounts/${id}`, body).finally(loadAccount));
  return (
    <Card
      title="People"
      wide
      note="Viewers see results, with blurred positions. Operators also review and run surveys. Admins also manage people, and delete."
    >
      <Form action="Add the person" clears onSubmit={(values) => invite("/accounts", values)}>
        <Field label="Person's name">
          <input name="name" required maxLength={200} />
        </Field>
        <RoleField roles={ROLES} usual="operator" />
      </Form>
      {invited && (
        <Secret label={`Give ${invited.account.name} this link. It works once, within a day.`} text={invited.link} />
      )}
      <Table
        columns={["Name", "Role", ""]}
        rows={accounts.map((one) => [
          <>
            {one.name} {one.disabled && <Badge kind="rejected">Disabled</Badge>}
          </>,
          <Choice
            label={`Role of ${one.name}`}
            value={one.role}
            options={ROLES.map((role) => [role, capital(role)])}
            onChange={(role) => change(one, { role })}
          />,
          <>
            {!one.disabled && (
              <button onClick={() => attempt(() => invite(`/accounts/${one.id}/link`))}>Sign-in link</button>
            )}
            {one.id !== me.id && (
              <button class={one.disabled ? "" : "danger"} onClick={() => change(one, { disabled: !one.disabled })}>
                {one.disabled ? "Enable" : "Disable"}
              </button>
            )}
          </>,
        ])}
      />
    </Card>
  );
}
