//! Gives Temporal's namespace the search attributes without which no job's workflow can start.

use std::time::Duration;

use temporalio_client::{
    NamespacedClient,
    tonic::{Code, IntoRequest},
};
use temporalio_common::protos::temporal::api::{
    enums::v1::IndexedValueType, operatorservice::v1::AddSearchAttributesRequest,
    workflowservice::v1::CountWorkflowExecutionsRequest,
};
use tokio::time::{Instant, sleep};

use siesta_workflows::attributes;

use crate::dispatch::{DispatchError, Dispatcher, failed};

/// Each of Temporal's services has its own copy of the namespace, which by default it reads again this often.
const NAMESPACE_REFRESH: Duration = Duration::from_secs(2);
const KNOWN_WITHIN: Duration = Duration::from_secs(30);
const ASK_EVERY: Duration = Duration::from_millis(200);

impl Dispatcher {
    /// Returns once they can be used. Each is added by itself, as an earlier version's namespace has some.
    pub async fn add_search_attributes(&self) -> Result<(), DispatchError> {
        let mut was_any_added = false;
        for name in attributes::ALL {
            let search_attributes = [(name.into(), IndexedValueType::Keyword.into())].into();
            let request = AddSearchAttributesRequest { namespace: self.client.namespace(), search_attributes };
            match self.client.connection().operator_service().add_search_attributes(request.into_request()).await {
                Ok(_) => was_any_added = true,
                Err(status) if status.code() == Code::AlreadyExists => {}
                Err(status) => return Err(failed(status)),
            }
        }
        self.wait_until_attributes_are_known().await?;
        if was_any_added {
            // Only the service that answers queries can be asked. The one that runs workflows may still be behind it.
            sleep(NAMESPACE_REFRESH).await;
        }
        Ok(())
    }

    /// Another process may have added them a moment ago.
    async fn wait_until_attributes_are_known(&self) -> Result<(), DispatchError> {
        let query = attributes::ALL.map(|name| format!("{name}='none'")).join(" AND ");
        let request = CountWorkflowExecutionsRequest { namespace: self.client.namespace(), query };
        let mut service = self.client.connection().workflow_service();
        let deadline = Instant::now() + KNOWN_WITHIN;
        loop {
            match service.count_workflow_executions(request.clone().into_request()).await {
                Err(status) if status.code() == Code::InvalidArgument && Instant::now() < deadline => {
                    sleep(ASK_EVERY).await;
                }
                counted => return counted.map(drop).map_err(failed),
            }
        }
    }
}
