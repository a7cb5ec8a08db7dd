import { useState } from "preact/hooks";
import { Field, Form, Secret } from "../parts/forms";
import { Badge, Card, Table } from "../parts/layout";
import { attempt } from "../parts/notices";
import { go } from "../parts/route";
import { FieldRecordCard } from "../sites/FieldRecordCard";
import { call } from "../station/api";
import { useList } from "../station/resource";
import { useMe } from "../station/session";
import type { Device } from "../station/types";
import { AreaCard } from "./AreaCard";
import { useSurvey } from "./context";
import { surveyBody, SurveyFields } from "./SurveyList";
import { UploadCard } from "./UploadCard";

export function SetupPage() {
  const { survey, path, mayChange } = useSurvey();
  const isAdmin = useMe()?.role === "admin";

  const devices = useList<Device>("/devices").data?.filter((device) => !device.revoked_at) ?? [];

  function remove() {
    const enrolled = devices.filter((device) => device.survey_id === survey.id).map(({ name }) => name);
    const revoking = ` It also revokes ${enrolled.join(", ")}, unless you first let that fly for another survey.`;
    const typed = prompt(
      `This deletes the survey's flights, pictures and reviews for good.${enrolled.length ? revoking : ""} Type its name: ${survey.name}`,
    );
    if (typed === survey.name) attempt(() => call("DELETE", path).then(() => go("/")));
  }

  return (
    <main class="sheet">
      <div class="columns">
        {mayChange && <UploadCard />}
        {mayChange && <AircraftCard devices={devices} isAdmin={isAdmin} />}
        <AreaCard />
        <FieldRecordCard />
        <Card
          title="Survey"
          wide
          beside={
            isAdmin && (
              <button class="danger" onClick={remove}>
                Delete the survey
              </button>
            )
          }
        >
          {mayChange ? (
            <Form action="Save" onSubmit={(values) => call("PATCH", path, surveyBody(values))}>
              <SurveyFields key={String([survey.name, survey.kind, survey.species, survey.classes])} survey={survey} />
            </Form>
          ) : (
            <p class="note">It is finalised. An admin can reopen it under Results.</p>
          )}
        </Card>
      </div>
    </main>
  );
}

function AircraftCard({ devices, isAdmin }: { devices: Device[]; isAdmin: boolean }) {
  const { survey } = useSurvey();
  const [enrolment, setEnrolment] = useState<string>();
  const enrol = async ({ name, address }: Record<string, string>) =>
    setEnrolment(
      (await call<{ enrolment: string }>("POST", "/devices", { name, address: address || null, survey_id: survey.id }))
        .enrolment,
    );
  const change = (device: Device, method: string, body?: object) =>
    attempt(() => call(method, `/devices/${device.id}`, body));
  return (
    <Card title="Aircraft" note="An aircraft enrolled here sends its flights to this survey, and to no other.">
      <Form action="Enrol" clears onSubmit={enrol}>
        <Field label="Aircraft's name">
          <input name="name" required maxLength={200} />
        </Field>
        <Field label="Station's address">
          <input name="address" placeholder="Optional" autocapitalize="off" />
        </Field>
      </Form>
      {enrolment && (
        <Secret
          label="Run this on the aircraft. It is shown only once."
          text={`skycount fly SOURCE --ground '${enrolment}'`}
        />
      )}
      <Table
        columns={["Enrolled", ""]}
        rows={devices.map((device) => [
          device.name,
          <>
            {device.survey_id === survey.id ? (
              <Badge kind="confirmed">Flies here</Badge>
            ) : (
              <button onClick={() => change(device, "PATCH", { survey_id: survey.id })}>Fly here</button>
            )}
            {isAdmin && (
              <button class="danger" onClick={() => confirm(`Shut ${device.name} out?`) && change(device, "DELETE")}>
                Revoke
              </button>
            )}
          </>,
        ])}
      />
    </Card>
  );
}
