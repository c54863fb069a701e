package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	status "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// collection is the path of one kind of object, with a place for the namespace.
type collection string

const (
	jobs     collection = "/apis/batch/v1/namespaces/%s/jobs"
	policies collection = "/apis/networking.k8s.io/v1/namespaces/%s/networkpolicies"
	pods     collection = "/api/v1/namespaces/%s/pods"
	secrets  collection = "/api/v1/namespaces/%s/secrets"
	events   collection = "/api/v1/namespaces/%s/events"
)

// api is a client for one namespace. The generated clientset would take minutes to compile.
type api struct {
	*rest.RESTClient
	namespace string
}

func connect(kubeconfig, namespace string) (a api, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	var overrides clientcmd.ConfigOverrides
	overrides.Context.Namespace = namespace
	source := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)
	config, err := source.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return a, errors.New("there is no kubeconfig, and this is not a pod with a service account; set KUBECONFIG")
	} else if err != nil {
		return a, err
	}
	if a.namespace, _, err = source.Namespace(); err != nil {
		return a, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(core.AddToScheme(scheme), batch.AddToScheme(scheme), networking.AddToScheme(scheme)); err != nil {
		return a, err
	}
	config.GroupVersion, config.NegotiatedSerializer = &core.SchemeGroupVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent, config.Timeout, config.QPS, config.Burst = "hutch", 30*time.Second, 200, 400
	a.RESTClient, err = rest.RESTClientFor(config)
	return a, err
}

func (a api) path(c collection) string { return fmt.Sprintf(string(c), a.namespace) }

// absent reports whether the API server itself says that the object does not exist. A proxy in front of a
// server that is down may answer 404 too.
func absent(err error, name string) bool {
	answer, ok := errors.AsType[*status.StatusError](err)
	return ok && status.IsNotFound(err) && answer.ErrStatus.Details != nil && answer.ErrStatus.Details.Name == name
}

// job gives nil if there is none.
func (a api) job(ctx context.Context, name string) (*batch.Job, error) {
	job := new(batch.Job)
	if err := a.Get().AbsPath(a.path(jobs), name).Do(ctx).Into(job); absent(err, name) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return job, nil
}

// create succeeds if the object exists already.
func (a api) create(ctx context.Context, c collection, object any) error {
	body, err := json.Marshal(object)
	if err == nil {
		err = a.Post().AbsPath(a.path(c)).SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
	}
	if status.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (a api) patch(ctx context.Context, c collection, name string, change any) error {
	body, err := json.Marshal(change)
	if err != nil {
		return err
	}
	return a.Patch(types.MergePatchType).AbsPath(a.path(c), name).Body(body).Do(ctx).Error()
}

// delete succeeds if the object does not exist.
func (a api) delete(ctx context.Context, c collection, name string) error {
	err := a.Delete().AbsPath(a.path(c), name).Param("propagationPolicy", "Background").Do(ctx).Error()
	if absent(err, name) {
		return nil
	}
	return err
}
