/** `thea-harness/deployment`: one robot, and a session for each person, as the launcher has them. */
export { type Deployment, type DeploymentOptions, openDeployment } from './runtime/deployment/deployment.ts';
