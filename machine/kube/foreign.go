package kube

import (
	"context"
	"fmt"
	"slices"

	batch "k8s.io/api/batch/v1"
	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hutch-sandbox/hutch/machine/internal/engine"
)

// foreignEgress says which NetworkPolicy of someone else's gives the Job's pod more egress, if any does. Policies
// add up, and the probe sees only those that open its own pods.
func (b *Backend) foreignEgress(ctx context.Context, job *batch.Job) (string, error) {
	var others networking.NetworkPolicyList
	if err := b.api.Get().AbsPath(b.api.path(policies)).Param("labelSelector", "!"+engine.LabelMachine).Do(ctx).Into(&others); err != nil {
		return "", verdict(err)
	}
	for _, other := range others.Items {
		selector, err := meta.LabelSelectorAsSelector(&other.Spec.PodSelector)
		selects := err != nil || selector.Matches(labels.Set(job.Spec.Template.Labels))
		if selects && len(other.Spec.Egress) > 0 && slices.Contains(other.Spec.PolicyTypes, networking.PolicyTypeEgress) {
			return fmt.Sprintf("the NetworkPolicy %s gives the machine egress of its own; have it leave out pods with the label %s", other.Name, engine.LabelMachine), nil
		}
	}
	return "", nil
}
